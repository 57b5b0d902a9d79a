(** * A network that checks gives what it shows
    Not trusted. The run on tokens takes the threads' steps in an order of its own, and each prefix of that is a cut. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Import Knowledge Tables Answers Following Values.
From Cuq Require Export Strands.
Import ListNotations.
Local Open Scope Z_scope.

Lemma each_keeps {A : Type} (P : board -> Prop) (f : board -> A -> option board) (all : list A) :
  (forall b x next, In x all -> P b -> f b x = Some next -> P next) ->
  forall b next, P b -> each f all b = Some next -> P next.
Proof.
  induction all as [|x rest IH]; intros kept b next before; cbn [each]; [now intros [= <-]|].
  destruct (f b x) eqn:first; [|easy]. apply IH; eauto using in_eq, in_cons.
Qed.

Lemma in_lanes (s : sizes) (warp r : Z) : In r (lanes_of s warp) <-> r / 32 = warp /\ r < largest s.
Proof.
  unfold lanes_of. rewrite in_span. pose proof (Z.div_mod r 32 ltac:(easy)). pose proof (Z.mod_pos_bound r 32 eq_refl).
  lia.
Qed.

Section Team.
Context {run : clean_run} {quiet : calm_run} {here : networked}.
Local Notation size := (block_threads L).
Local Notation ranked := (thread_at L home).
Local Notation program := (listings k net note_at).
Hypothesis inputs_right : forall i, means (get Unknown i inputs) (input L i) /\
  means (get Unknown i inputs) (input M i).
Hypothesis inside : is_among class.
Hypothesis claimed : forall u, is_mate home u -> is_claimed u.
Variable fuel : nat.

Definition is_slot (D : cut) (t : thread) (s : slot) : Prop :=
  match s with
  | Fresh => forall i l, occurs G i t l -> ~ D i
  | Waits p met => is_mate home t /\ is_parked t met D p
  | Gone => all_fine t
  end.

Definition is_board (D : cut) (b : board) : Prop :=
  has_cells D (fun key => get (0, Unknown) key (cells b)) /\ forall r, 0 <= r < size ->
    is_slot D (ranked r) (slot_of b r).

Definition is_past (D : cut) (b : board) : Prop := exists later : cut, (forall i, D i -> later i) /\ is_board later b.

Lemma slot_kept {D later : cut} {t u : thread} {s : slot} :
  extends t D later -> u <> t -> is_slot D u s -> is_slot later u s.
Proof.
  intros [kept only] other. destruct s as [|p met|];
    [intros fresh i l happens done; exact (fresh i l happens (only _ _ _ happens other done))| |easy].
  intros (mate & n & b & locals & m & source & [[next own] counted fine] & rest). split; [exact mate|].
  exists n, b, locals, m, source. split.
  - split; [split; [exact next|]|easy..]. intros i l happens. rewrite <- (own _ _ happens). split; eauto.
  - do 7 (destruct rest as [fact rest]; split; [exact fact|clear fact]). destruct rest as (i & v & done & rest).
    exists i, v. auto.
Qed.

Lemma commit_view (memory : table entry) (r : Z) (st : strand) (key : positive) (v : Z) :
  is_entry (if r <? size then view memory st key else get (0, Unknown) key memory) v ->
  is_entry (get (0, Unknown) key (commit net class memory r (pending st))) v.
Proof.
  unfold view. induction (pending st) as [|[other e] rest IH]; cbn [find commit fold_right fst snd];
    [now destruct (r <? size)|].
  destruct (Pos.eqb_spec other key) as [->|]; [rewrite get_put_same|now rewrite get_put_other by auto].
  pose proof (between _ inside) as bounds. cbn in bounds. destruct (Z.ltb_spec r (smallest class)).
  - now rewrite (proj2 (Z.ltb_lt r size)) by lia.
  - intros meant. apply (merge_sound inside (condition := AtLeast (r + 1)) eq_refl). rewrite truthy_b2z.
    cbn [threads its_folding].
    destruct (Z.ltb_spec r size), (Z.leb_spec (r + 1) size); easy || lia.
Qed.

Lemma resume_sound {D : cut} {b next : board} {r : Z} {met : list group} {code : listing} {st : strand} :
  is_board D b ->
  (0 <= r < size -> is_mate home (ranked r) /\
     (code = Jam \/ exists rest, code = listed k net note_at (ending rest) (instructions rest) /\
                      gets_at (ranked r) D (cells b) met rest (Strand (held st) [] (low_size st) (high_size st)))) ->
  resume k net program class inputs fuel b r met code st = Some next -> is_past D next.
Proof.
  intros [valid slots] there. unfold resume. destruct (Z.ltb_spec r 0); [easy|].
  set (o := Network.run _ _ _ _ _ _ _ _ _ _ _).
  assert (placed : forall later memory s, has_cells later (fun key => get (0, Unknown) key memory) ->
            (r < size -> is_slot later (ranked r) s) -> extends (ranked r) D later -> (size <= r -> later = D) ->
            is_past D (Board memory (put (number_key r) s (Network.slots b)))).
  { intros later memory s cells own grown absent. exists later. split; [apply grown|]. split; [exact cells|].
    intros q within.
    unfold slot_of. cbn [Network.slots]. destruct (Z.eq_dec q r) as [->|other]; [rewrite get_put_same; now apply own|].
    rewrite get_put_other by now intros ?%number_key_injective.
    destruct (Z.le_gt_cases size r) as [->%absent|]; [now apply slots|].
    apply (slot_kept grown); [|now apply slots]. intros same%(f_equal (rank L)).
    now rewrite !(fun n within => proj2 (proj2 (rank_thread_at (r := n) home_exists within))) in same by lia. }
  assert (still : extends (ranked r) D D) by now split.
  destruct (Z.le_gt_cases size r) as [absent|present].
  { destruct o; intros [= <-]; apply (placed D); try easy; try lia. apply (cells_weaker valid). intros key v meant.
    apply commit_view. now rewrite (proj2 (Z.ltb_ge _ _) absent). }
  destruct (rank_thread_at (r := r) home_exists) as (exists_t & together & its_rank); [lia|].
  destruct there as [mate reached]; [lia|]. assert (ran : comes_out (ranked r) D (cells b) met None o).
  { subst o. destruct reached as [->|(rest & -> & reached)]; [now destruct fuel|]. rewrite <- its_rank at 2.
    apply run_sound; auto. intros u (exists_u & near & warps). apply claimed. do 2 (split; [easy|]). intros by_warps.
    rewrite (warps by_warps). now apply mate. }
  destruct o; intros [= <-]; [easy|now apply (placed D)|]. destruct ran as (later & grown & cells & waiting).
  apply (placed later); try easy; [|lia]. apply (cells_weaker cells). intros key v meant. apply commit_view.
  now rewrite (proj2 (Z.ltb_lt _ _) present).
Qed.

Lemma position_sound (r : Z) (x : positive) :
  0 <= r < size -> means (get Unknown x (position inputs r)) (read (ranked r) (FMapPositive.PositiveMap.empty Z) x).
Proof.
  intros within.
  assert (placed : forall a b d, a = thread_x (ranked r) -> b = thread_y (ranked r) -> d = thread_z (ranked r) ->
            means (get Unknown x (put 1%positive (Number a)
              (put 2%positive (Number b) (put 3%positive (Number d) blank))))
                  (read (ranked r) (FMapPositive.PositiveMap.empty Z) x)).
  { intros a b d -> -> ->. now destruct x as [[[]|[]|]|[[]|[]|]|]. }
  assert (none : means (get Unknown x blank) (read (ranked r) (FMapPositive.PositiveMap.empty Z) x))
    by now rewrite get_blank.
  pose proof (fun i => proj1 (inputs_right i)) as known. unfold position.
  generalize (known 1%positive) (known 2%positive) (known 3%positive). clear known.
  destruct (get Unknown 2%positive inputs) as [|y| | | | | |]; try now destruct (get Unknown 1%positive inputs).
  intros along_x along_y along_z. cbn [means] in along_y. destruct (is_one _ && is_one _) eqn:flat.
  - destruct (get Unknown 3%positive inputs) as [|[|[| |]|]| | | | | |], y as [|[| |]|]; try discriminate.
    unfold block_threads in within.
    rewrite along_y, along_z in within.
    apply placed; cbn; rewrite ?along_y, ?Z.mod_1_r, ?Z.div_1_r, ?Z.mod_small, ?Z.div_small; lia.
  - destruct (get Unknown 1%positive inputs); try exact none. apply placed; cbn; congruence.
Qed.

Lemma begin_sound {D : cut} {b next : board} {r : Z} :
  is_board D b -> (by_warp net = true -> r / 32 = warp L home) ->
  begin k net program class inputs fuel b r = Some next -> is_past D next.
Proof.
  intros valid near. unfold begin. pose proof (proj2 valid r) as own. destruct slot_of; try discriminate.
  apply (resume_sound valid). intros within.
  destruct (rank_thread_at home_exists within) as (exists_t & together & its_rank).
  split; [do 2 (split; [easy|]); unfold warp at 1; now rewrite its_rank|].
  destruct (listing_at 0) as [|same]; [now left|right]. eexists. split; [exact same|].
  destruct (ended _ exists_t) as [e returns].
  destruct (event_from returns (Nat.le_0_l e)) as (n & _ & event & nothing & first). exists D, n.
  unfold is_at, state_at. rewrite nothing.
  split; [split; [now split|split; [apply valid|split]]|split; [reflexivity|split]].
  - split; [exact event|]. intros i l happens. pose proof (own within _ _ happens). pose proof (first _ _ happens).
    split; [easy|lia].
  - intros g. unfold arrivals_before. fold (past (ranked r) n). now rewrite nothing.
  - intros i before l happens. pose proof (first _ _ happens before). lia.
  - pose proof (between _ inside) as bounds. split; [cbn in *; lia|apply inside..].
  - intros x. now apply position_sound.
Qed.

Lemma member_listed {g : group} {warp_number r : Z} {u : thread} :
  In r (members class g warp_number) -> 0 <= r < size -> launched L u -> member L g (ranked r) u = true ->
  ranked (rank L u) = u /\ 0 <= rank L u < size /\ In (rank L u) (members class g warp_number) /\
  (g <> WholeBlock -> rank L u = 32 * warp_number + lane L u).
Proof.
  intros listed within exists_u [together same_warp]%member_iff. pose proof (between _ inside) as bounds. cbn in bounds.
  destruct (thread_at_rank exists_u (home := home) together) as [itself its_rank]. do 2 (split; [easy|]).
  destruct g as [|mask]; [split; [apply in_span; lia|easy]|]. apply filter_In in listed as [[<- _]%in_lanes _].
  unfold warp in same_warp. rewrite (proj2 (proj2 (rank_thread_at home_exists within))) in same_warp.
  destruct same_warp as [-> named].
  pose proof (Z.div_mod (rank L u) 32 ltac:(easy)) as parts. split; [|easy]. apply filter_In.
  split; [apply in_lanes; lia|].
  rewrite <- named. f_equal. unfold lane. lia.
Qed.

Definition all_arrived (D : cut) (before : board) (g : group) (warp_number : Z) (count : nat) : Prop :=
  forall r, In r (members class g warp_number) -> 0 <= r < size ->
    exists i m v, D i /\ occurs G i (ranked r) (Arrives m v) /\ group_of m = g /\ arrivals_before G i (ranked r) g =
      count /\
                  means (sent_by before r) v.

Lemma is_due_sound {g : group} {count : nat} {p : parking} {met : list group} :
  is_due g count (Waits p met) = true -> waits_in p = g /\ turn g met = count.
Proof. now intros [?%group_eqb_eq ?%Nat.eqb_eq]%both_true. Qed.

Lemma leave_sound {D : cut} {before b next : board} {g : group} {warp_number r : Z} {count : nat} :
  is_board D b -> all_arrived D before g warp_number count -> In r (members class g warp_number) ->
  leave k net program class inputs fuel before g warp_number count b r = Some next -> is_past D next.
Proof.
  intros valid arrivals listed. unfold leave. pose proof (proj2 valid r) as own.
  destruct slot_of as [|p met|]; try discriminate.
  destruct is_due eqn:due; [|discriminate]. apply is_due_sound in due as [<- <-]. apply (resume_sound valid).
  intros within.
  destruct (own within) as (mate & n & rest & kept & m & source & there & known & code & typed & its_group & shuffled &
    waiting & steps & _).
  split; [exact mate|right]. exists rest. split; [exact code|]. pose proof there as [[[l [reply found]] _] counted _].
  pose proof (event_steps found) as stepped. rewrite steps in stepped. injection stepped as <- after.
  pose proof (ex_intro _ reply found : occurs G n _ _) as leaves. rewrite <- its_group in *.
  assert (awaits : forall i u v, awaited L G n i u v ->
            D i /\ means (sent_by before (rank L u)) v /\
              (group_of m <> WholeBlock -> rank L u = 32 * warp_number + lane L u)).
  { intros i u v (other & arrives & _ & same_group & invited & number)%(awaited_by leaves).
    destruct (member_listed listed within (occurs_launched arrives) invited) as (itself & its_rank & also & its_lane).
    destruct (arrivals _ also its_rank) as (j & same & w & done & again & that_group & that_number & meant).
    rewrite itself in *.
    rewrite counted in number. unfold turn in number, that_number.
    rewrite how_many_cons, (proj2 (group_eqb_eq _ _) eq_refl) in number.
    pose proof (arrivals_increase arrives again same_group). pose proof (arrivals_increase again arrives that_group).
    assert (i = j) as <- by lia. now destruct (occurs_unique arrives again) as [_ [= _ ->]]. }
  assert (steady : poised (ranked r) D D n (fun key => get (0, Unknown) key (cells b)) (group_of m :: met))
    by (split; [now split|split; [apply valid|exact there]]).
  destruct (poised_next _ _ (proj1 mate) (new := fun key => get (0, Unknown) key (cells b)) steady leaves)
    as (j & _ & same & still);
    [easy|intros l _; congruence| |].
  { refine (leaves_unchanged _ _ _ (proj1 valid) _ leaves _); [|easy].
    apply (cut_grows (proj1 valid) there leaves); [easy|apply awaits]. }
  exists (with_event D n), j. split; [exact still|]. rewrite same, <- after. split; [reflexivity|].
  apply (hold_written _ known). rewrite typed. apply (cast_sound (proj1 known)).
  destruct source_lane as [from|]; [|exact I].
  destruct (shuffled _ eq_refl) as (shuffle & -> & lanes).
  destruct (source_exists strict leaves lanes shuffle) as (u & exists_u & invited & <-).
  destruct (member_awaited strict leaves exists_u invited) as (i & v & waited).
  destruct (awaits _ _ _ waited) as (_ & meant & <-); [|destruct (lanes shuffle) as (mask & -> & _); discriminate].
  destruct (answers_group _ _ _ _ is_consistent _ _ _ _ _ leaves) as (given & _ & complete & answered).
  rewrite shuffle in answered.
  rewrite (answered v); [exact meant|]. apply in_map_iff. exists (u, v). split; [reflexivity|]. apply complete.
  now exists i.
Qed.

Definition is_reached (b : board) : Prop := exists D, is_board D b.

Lemma past_reached {D : cut} {b : board} : is_past D b -> is_reached b.
Proof. intros (later & _ & valid). now exists later. Qed.

Lemma meet_sound {b next : board} {g : group} {warp_number : Z} :
  is_reached b -> meet k net program class inputs fuel b g warp_number = Some next -> is_reached next.
Proof.
  intros [D valid]. unfold meet. set (count := match slot_of _ _ with Waits _ _ => _ | _ => _ end). clearbody count.
  destruct forallb eqn:due; [|easy]. intros left. apply (past_reached (D := D)). revert left.
  apply each_keeps; [|now exists D].
  intros now r after listed (later & grown & still) left.
  apply (leave_sound still) in left as (last & more & final); [|..|exact listed].
  { exists last. auto. }
  intros q also%(proj1 (forallb_forall _ _) due) own%(proj2 valid). unfold sent_by.
  destruct (slot_of b q) as [|p met|]; try discriminate.
  apply is_due_sound in also as [<- <-].
  destruct own as (_ & n & rest & kept & m & source & _ & _ & _ & _ & its_group & _ & _ & _ & i & v & done & arrival).
  exists i, m, v. intuition.
Qed.

Lemma run_warp_sound (turns : nat) (warp_number : Z) :
  forall b next, is_reached b -> run_warp k net program class inputs fuel turns b warp_number = Some next ->
    is_reached next.
Proof.
  induction turns as [|turns IH]; intros b next before; cbn [run_warp]; destruct first_mask; try now intros [= <-].
  destruct meet eqn:met; [|easy]. exact (IH _ _ (meet_sound before met)).
Qed.

Theorem check_team_sound (warps : list Z) :
  In (warp L home) warps -> (by_warp net = true -> warps = [warp L home]) ->
  check_team k net program class inputs fuel warps = true -> all_fine home.
Proof.
  intros listed alone. unfold check_team. destruct each as [b|] eqn:begun; [|easy].
  apply (each_keeps is_reached) in begun.
  2: { intros now r next (w & named & [<- _]%in_lanes)%in_flat_map [D valid] started%(begin_sound valid);
         [exact (past_reached started)|].
       intros ->%alone. now destruct named. }
  2: { exists (fun _ => False). split; [|now intros r _; unfold slot_of; cbn [slots]; rewrite get_blank].
       split; [split; tauto|now intros w u a []|now intros w a v []]. }
  generalize fuel at 2. intros turns. revert b begun. induction turns as [|turns IH]; [easy|]. intros b before.
  cbn [run_team].
  destruct each as [next|] eqn:ran; [|easy].
  apply (each_keeps is_reached) in ran; [|eauto using run_warp_sound|exact before].
  intros [gone|later]%either_true; [|destruct meet eqn:met; [exact (IH _ (meet_sound ran met) later)|easy]].
  destruct (thread_at_rank home_exists (same_block_refl home)) as [itself within], ran as (D & _ & slots).
  specialize (slots _ within). rewrite itself in slots. rewrite forallb_forall in gone. specialize (gone (rank L home)).
  destruct slot_of; [|..|exact slots]; discriminate gone; apply in_flat_map; exists (warp L home); rewrite in_lanes;
    pose proof (between _ inside) as bounds; cbn in bounds; now repeat split; try lia.
Qed.
End Team.

(** ** Sizes and inputs *)

Section Sizes.
Context {now : folding}.
Variables (c : contract) (f : frontier) (net : network) (M : launch).
Hypothesis is_allowed : allowed c M.
Hypothesis its_fold : fold_type = value_type net /\ rising = rises_in net /\ threads = block_threads M.
Hypothesis has_shape : (7 <= free_input f)%positive.

Definition knows_inputs (known : table token) : Prop :=
  forall i, means (get Unknown i known) (input M i) /\ ((free_input f <= i)%positive -> get Unknown i known = Unknown).

Lemma closed_token_sound {s : sizes} {known : table token} (t : term) :
  is_among s -> knows_inputs known -> means (closed_token net s known t) (eval M (fun _ => 0) t).
Proof.
  intros inside right. unfold closed_token. destruct its_fold as (<- & <- & _).
  apply (token_of_sound inside); [apply right|easy].
Qed.

Lemma required {cl : clause} : In cl (requires c) -> satisfies M (fun _ => 0) cl.
Proof. intros listed. apply (proj1 (Forall_forall _ _) is_allowed), in_or_app. now right. Qed.

Lemma inputs_in_sound {s : sizes} : is_among s -> knows_inputs (inputs_in c f net s).
Proof.
  intros inside. assert (none : knows_inputs blank) by (intros i; now rewrite get_blank).
  assert (added : forall known i a, knows_inputs known -> (i < free_input f)%positive -> means a (input M i) ->
                  knows_inputs (put i a known)).
  { intros known i a right old meant j.
    destruct (Pos.eq_dec j i) as [->|]; [rewrite get_put_same|now rewrite get_put_other].
    split; [easy|lia]. }
  assert (taught : forall a b known, eval M (fun _ => 0) a = eval M (fun _ => 0) b -> knows_inputs known ->
                   knows_inputs (teach f net s a b known)).
  { intros [| |i|] value known same right; try easy. cbn [teach]. destruct get; try easy.
    destruct (Pos.ltb_spec i (free_input f)); [|easy].
    apply added; [easy..|]. cbn [eval] in same. rewrite same. now apply closed_token_sound. }
  unfold inputs_in. set (first := if is_flat c then _ else _). assert (started : knows_inputs first).
  { subst first. destruct is_flat eqn:flat; [|exact none]. apply added; [exact none|lia|].
    apply andb_prop in flat as [y%term_eqb_eq z%term_eqb_eq]. apply (f_equal (eval M (fun _ => 0))) in y, z.
    rewrite (eval_pinned is_allowed) in y, z. replace (input M 1) with ((threads + 0) / 1); [now apply sized_sound|].
    destruct its_fold as (_ & _ & ->). unfold block_threads. rewrite y, z, Z.div_1_r. cbn. lia. }
  generalize (@required). revert started. generalize first.
  induction (requires c) as [|cl rest IH]; intros known right all; [exact right|].
  apply IH; [|auto using in_cons]. specialize (all _ (in_eq _ _)).
  destruct cl as [[| | |[] a b unused]|]; try exact right.
  apply (holds_Equal M (fun _ => 0) a b) in all. auto.
Qed.

Lemma all_sizes_sound :
  all_sizes c f net = true ->
  exists s, In s (map class_of (classes net)) /\ smallest s <= threads <= largest s /\ 0 < pace s /\ (pace s | threads).
Proof.
  unfold all_sizes. rewrite forallb_forall. intros all.
  assert (listed : In threads match pin c block_size with Const size => [size] | _ => span 1 1024 end).
  { destruct its_fold as (_ & _ & ->). pose proof (eval_pin is_allowed (fun _ => 0) block_size) as same.
    assert (In (block_threads M) (span 1 1024)); [|destruct pin; try assumption; now left].
    apply in_span. apply Forall_app in is_allowed as [limits _]. unfold hardware_limits in limits.
    rewrite !Forall_cons_iff in limits.
    cbn [satisfies] in limits. rewrite !holds_And, !holds_AtMost in limits. cbn in limits. unfold block_threads.
    assert (0 < input M 1 * (input M 2 * input M 3)) by (repeat apply Z.mul_pos_pos; lia). lia. }
  apply all, either_true in listed
    as [(s & named & fitting)%existsb_exists|(cl & listed%required & broken)%existsb_exists].
  - exists s. unfold has_size in fitting. rewrite !both_true, !Z.leb_le, Z.ltb_lt, Z.eqb_eq in fitting.
    rewrite <- Z.mod_divide by lia. easy.
  - assert (inside : is_among (Sizes threads threads 1 false)) by (split; cbn; auto using Z.divide_1_l with
      zarith; easy).
    destruct cl as [t|]; [|easy]. pose proof (closed_token_sound t inside (inputs_in_sound inside)) as meant.
    destruct closed_token as [|[| |]| | | | | |]; easy.
Qed.
End Sizes.

(** ** The remarks of a network *)

Definition claiming (k : kernel) (net : network) : remarks :=
  let note_at := note_finder k net in
    Remarks (fun b => claims_of net (note_at b) (ending b)) (fun _ => []) [] None (inner net).

Definition giving (k : kernel) (net : network) : remarks :=
  let note_at := note_finder k net in Remarks (fun _ => []) (fun b => givens_of net (note_at b)) [] None (inner net).

Definition is_tame_network (k : kernel) (f : frontier) (net : network) : bool :=
  forallb (fun a => is_shared k a && negb (is_contended k a)) (tracked net) && all_vars (is_own k) (in_scope net) &&
  forallb (fun entry => match fed (snd entry) with
                        | Some v => stays (Some 0) f (fed_value v) && all_vars (is_own k) (fed_claim net v)
                        | None => true
                        end) (notes net).

Theorem check_network_sound {run : clean_run} {quiet : calm_run} (wider : contract) (f : frontier) (n : network) (N :
  launch) :
  tame k f = true -> (7 <= free_input f)%positive -> complete L G -> (forall i t p, ~ occurs G i t (Faults p)) ->
  alike (Some 0) f L N -> allowed wider N -> early_exit wider = early_exit c ->
  is_tame_network k f n = true -> check_network k wider f n = true ->
  always N (claims (claiming k n)) -> always N (givens (giving k n)).
Proof.
  intros is_tame has_shape over sound same within same_exit [[plain own_scope]%andb_prop own_feeds]%andb_prop checked
    claims_hold.
  unfold check_network in checked. rewrite !both_true, negb_true_iff, Z.ltb_lt, same_exit in checked.
  destruct checked as [[[[[waits sized] shows_over] feeds_over] covered] ran].
  rewrite forallb_forall in plain, own_feeds, ran.
  intros i t l happens running given listed _.
  assert (In given (givens_of n (note_finder k n (code (state_at t i))))) as (s & <- & shown_here)%in_map_iff
    by (destruct (code _) as [[] []]; easy). clear listed.
  apply holds_Implies. intros scoped. pose proof (occurs_launched happens) as exists_t.
  assert (feeds_tame : forall b v, fed (note_finder k n b) = Some v ->
                         stays (Some 0) f (fed_value v) = true /\ all_vars (is_own k) (fed_claim n v) = true).
  { intros b v. unfold note_finder. destruct find as [[key found]|] eqn:search; [|easy].
    apply find_some in search as [([[index position] other] & [= _ ->] & named%own_feeds)%in_map_iff _].
    cbn [snd] in named.
    intros noted. rewrite noted in named. now apply andb_prop. }
  assert (branches_tame : forall u j condition yes no, ending (code (state_at u j)) = Branch condition yes no ->
                            all_vars (is_own k) condition = true /\ stays (Some 0) f condition = true).
  { intros u j condition yes no last. destruct (andb_prop _ _ (code_tame f is_tame u j)) as [_ checks].
    rewrite last in checks.
    now apply andb_prop. }
  assert (shape : forall j, (j < 7)%positive -> input N j = input L j) by (intros j low; apply same; lia).
  assert (tracking : forall a, is_tracked n a = true -> is_shared k a = true /\ is_contended k a = false).
  { now intros a (other & [shared ?%negb_true_iff]%plain%andb_prop & <-%Z.eqb_eq)%existsb_exists. }
  set (setting s := Build_networked run n (note_finder k n) N t s (inputs_in wider f n s) over sound waits exists_t
    sized
                      shows_over feeds_over tracking (fun b v noted => eval_alike same (proj1 (feeds_tame b v noted)))
                      (fun u j condition yes no last =>
                        eval_alike same (proj2 (branches_tame u j condition yes no last))) shape).
  assert (its_fold : forall s (now := @its_folding run (setting s)),
                       fold_type = value_type n /\ rising = rises_in n /\ threads = block_threads N).
  { intros any. cbn. unfold block_threads. now rewrite !shape. }
  destruct (all_sizes_sound wider f n N within (its_fold (Sizes 0 0 0 false)) has_shape covered)
    as (kind & named%ran & bounds & paced).
  assert (inside : @is_among (@its_folding run (setting kind)) kind).
  { split; [exact bounds|exact paced|]. cbn. unfold sum_before. cbn. intros -> mark late. now rewrite !Z.min_r by lia. }
  pose proof (inputs_in_sound wider f n N within (its_fold kind) has_shape inside) as known.
  assert (exists warps, In (warp L t) warps /\ (by_warp n = true -> warps = [warp L t]) /\
            check_team k n (listings k n (note_finder k n)) kind (inputs_in wider f n kind) (Z.to_nat most_steps) warps
              = true)
    as (warps & has_own & alone & team).
  { assert (In (warp L t) (span 0 ((largest kind + 31) / 32))).
    { apply in_span. pose proof (proj2 (thread_at_rank exists_t (same_block_refl t))). cbn in bounds. unfold warp.
      Z.div_mod_to_equations. lia. }
    unfold check_class in named. destruct (by_warp n); [exists [warp L t]|now eexists; split; [|split; [|exact named]]].
    rewrite forallb_forall in named. auto using in_eq. }
  refine (check_team_sound (here := setting kind) _ inside _ _ warps has_own alone team i l happens running s
    shown_here).
  - intros j. destruct (known j) as [meant beyond]. split; [|exact meant]. cbn [inputs setting].
    destruct (Pos.lt_total j (free_input f)) as [old|new]; [now rewrite <- (proj1 same j old)|now rewrite beyond
      by lia].
  - intros u (_ & (x & y & z)%same_block_iff & near) j m also going claim b listed.
    cbn [net note_at M home setting] in *.
    apply (holds_Implies N _ (in_scope n)); [apply (claims_hold j u m also going)|].
    + fold b. destruct b as [[] [| | |p]] eqn:its_code; try exact listed. exfalso.
      pose proof also as [reply steps%event_steps].
      unfold step, run_terminator in steps. fold b in steps. rewrite going, its_code in steps. injection steps as <- _.
      exact (sound _ _ _ also).
    + enough (own : all_vars (is_own k) claim = true)
        by (cbn [Implies Or Not all_vars zero]; now rewrite own_scope, own).
      apply in_map_iff in listed as (other & [= ->] & [feeding|branching]%in_app_or).
      * destruct fed eqn:noted; [|easy]. destruct feeding as [<-|[]]. apply (feeds_tame _ _ noted).
      * destruct routed as [|chosen| |], (ending b) eqn:last; try easy. destruct branching as [<-|[]].
        destruct (branches_tame _ _ _ _ _ last) as [own _]. destruct chosen; cbn [Not all_vars zero]; now rewrite own.
    + apply (at_terms_alike _ _ _ _ _ scoped).
      intros [[[]|[]|]|[[]|[]|]|]; try easy. destruct (by_warp n); [|easy]. cbn. rewrite !shape by easy. now apply near.
Qed.
