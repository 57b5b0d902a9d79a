(** * The first fault is not a read of shared memory that nobody has written
    Not trusted. Some write happens before the read, so the read cannot see the launch's contents. *)
From Coq Require Import ZArith List Bool Lia.
From Cuq Require Export Agreement ProtocolViews.
From Cuq Require Unsigned Flags RingViews.
Import ListNotations.

Lemma in_numbered {A : Type} (default : A) (xs : list A) (first n : nat) (x : A) :
  In (n, x) (combine (seq first (length xs)) xs) -> exists index, n = first + index /\ nth index xs default = x.
Proof.
  revert first. induction xs as [|y xs IH]; intros first; [easy|].
  intros [[= <- <-]|(index & -> & found)%IH]; [exists 0|exists (S index)]; split; (lia || easy).
Qed.

Section Initialisation.
Context {run : clean_run} {covered : covered_run}.

Lemma reads_goals_in {neighbours readers : list summary} {chosen : list (option level)} {a : summary} :
  Forall (valid L) (reads_goals k c o neighbours readers chosen) -> In a readers ->
  exists handover, Forall (valid L) (read_goals k c o neighbours a handover).
Proof.
  revert chosen. induction readers as [|first rest IH]; [easy|].
  intros chosen [here later]%Forall_app [<-|listed]; eauto.
Qed.

(** ** Owners *)

Definition stands_at (E : valuation) (position : list term) (u : thread) : Prop :=
  map (eval L E) position = [thread_x u; thread_y u; thread_z u].

Lemma owner_chosen (t : thread) (allocation at_byte : Z) :
  exists u, same_block t u = true /\
    forall s env p i l second third,
      sample allocation at_byte s env p i t l -> stands_at (joint env second third) (owner_of o allocation) u.
Proof.
  unfold owner_of, stands_at. destruct (find _ (owners o)) as [[key [x y z]]|].
  2: { exists (Thread 0 0 0 (block_x t) (block_y t) (block_z t)). split; [now apply same_block_iff|reflexivity]. }
  set (known := fun s : positive =>
    match s with
    | 1 => thread_x t | 2 => thread_y t | 3 => thread_z t | 4 => block_x t | 5 => block_y t | 6 => block_z t
    | 9 => at_byte | _ => 0%Z
    end%positive).
  exists (Thread (eval L known x) (eval L known y) (eval L known z) (block_x t) (block_y t) (block_z t)).
  split; [now apply same_block_iff|].
  intros s env p i l second third [_ _ [[= at_1 at_2 at_3 at_4 at_5 at_6] _ _ _ _ _] (_ & _ & its_offset)].
  rewrite map_map. apply (map_ext _ (eval L known)) with (l := [x; y; z]). intros e.
  rewrite eval_substitute by reflexivity. apply eval_pointwise. intros n.
  do 4 (destruct n as [n|n|]; try reflexivity; try assumption).
Qed.

Lemma owner_has_met {E : valuation} {a : summary} {i : nat} {t u : thread} {l : label} {v : level}
    {position unwritten : list term} :
  shows E a (lane L u) i t l -> same_block t u = true -> stands_at E position u -> Forall (holds L E) unwritten ->
  valid L (owner_exists c o v position a unwritten) ->
  launched L u /\ (v = OfWarp -> warp L t = warp L u) /\ 0 < met (ticks v) t u i.
Proof.
  intros shown in_block placed missing. unfold owner_exists.
  set (of_owner := substitute (fun s => nth (Pos.to_nat s - 1) position zero) Input).
  assert (at_owner : forall e, eval L E (of_owner e) = eval L (fun s => nth (Pos.to_nat s - 1) [thread_x u; thread_y u;
      thread_z u] 0%Z) e).
  { intros e. subst of_owner. rewrite eval_substitute, <- placed by reflexivity. apply eval_pointwise. intros s.
    symmetry. apply (map_nth (eval L E) position zero). }
  clearbody of_owner. set (in_launch := map _ _). set (has_met := match lookup _ _ with Some _ => _ | None => _ end).
  intros proved%(never_unlinked shown shown).
  assert (claimed : forall conditions, ~ holds L E (Not (All conditions)) -> Forall (holds L E) conditions).
  { intros conditions. rewrite holds_Not, <- holds_All. pose proof (holds_or_not L E (All conditions)). tauto. }
  assert (Forall (holds L E) (has_met :: in_launch) /\ (v = OfWarp -> warp L t = warp L u))
    as [[counted inside]%Forall_cons_iff near].
  { destruct v; rewrite Forall_app, !Forall_cons_iff in proved.
    - split; [apply claimed; auto|easy].
    - assert (Forall (holds L E) (has_met :: Equal (warp_of a) (of_owner own_warp) :: in_launch))
        as [counted [near%holds_Equal inside]%Forall_cons_iff]%Forall_cons_iff.
      { apply claimed. intros refuted. apply proved. repeat split; auto. apply holds_Equal.
        now rewrite (shown_peer shown), at_owner. }
      rewrite (warp_shown shown), at_owner in near. auto. }
  split; [|split; [exact near|]].
  - assert (bounded : forall n, In n [1; 2; 3]%positive ->
             (0 <= nth (Pos.to_nat n - 1) [thread_x u; thread_y u; thread_z u] 0 < input L n)%Z).
    { intros n listed. apply Forall_map, Forall_forall with (x := n) in inside; [|exact listed].
      unfold holds in inside. rewrite at_owner in inside. now apply holds_Within in inside. }
    destruct (occurs_launched (shown_event shown)) as (_ & _ & _ & in_grid). apply same_block_iff in in_block.
    split; [apply (bounded 1%positive)|split; [apply (bounded 2%positive)|split; [apply (bounded 3%positive)|lia]]];
      cbn [In]; auto.
  - subst has_met. destruct lookup as [n|] eqn:found; [|now destruct counted]. apply holds_Less in counted.
    rewrite (shown_ghost shown found), (ghost_clock i (proj1 (tracks_both v in_block near))) in counted.
    now apply Nat2Z.inj_lt.
Qed.

Lemma holds_is_owner {E : valuation} {b : summary} {q : Z} {j : nat} {u : thread} {l : label} {position : list term} :
  shows E b q j u l -> stands_at E position u ->
  holds L E (pairwise_equal (map (symbol b) [1; 2; 3]%positive) position).
Proof.
  intros shown placed. apply holds_pairwise_equal; [now rewrite <- (map_length (eval L E) position), placed|].
  rewrite placed. cbn [map]. now injection (shown_position shown) as -> -> -> _ _ _.
Qed.

Lemma holds_remembers {E : valuation} {a : summary} {p source answer : Z} {i : nat} {t : thread} {l : label}
    (v : level) (name : positive) (terms : list term) :
  shows E a p i t l ->
  (forall field,
    ghost o p t i (Last v field) = nth field (Zpos name :: source :: answer :: map (eval L E) terms) 0%Z) ->
  holds L E (remembers v name terms a).
Proof.
  intros shown last.
  assert (field_is : forall field e, eval L E e = ghost o p t i (Last v field) ->
            holds L E match lookup (ghosts a) (Last v field) with Some value => Equal value e | None => one end).
  { intros field e same. destruct lookup eqn:found; [|apply holds_one]. apply holds_Equal.
    now rewrite (shown_ghost shown found). }
  apply holds_All, Forall_cons; [apply field_is; now rewrite last|]. apply Forall_map, Forall_forall.
  intros [field e] (index & -> & <-)%(in_numbered zero). apply field_is. rewrite last. symmetry.
  apply (map_nth (eval L E) terms zero).
Qed.

Hypotheses (agreed : Forall (valid L) (agreement_goals k c o summaries)) (links : links_below (S horizon)).

Section Handover.
Context {E : valuation} {a b : summary} {t u : thread} {l l' : label} {i : nat} {v : level} {position unwritten :
    list term}.
Hypotheses (shown_a : shows E a (lane L u) horizon t l) (shown_b : shows E b (lane L t) i u l').
Hypotheses (in_block : same_block t u = true) (near : v = OfWarp -> warp L t = warp L u).
Hypotheses (placed : stands_at E position u) (missing : Forall (holds L E) unwritten).
Hypothesis proved : Forall (valid L) (owner_is_late c o v position a unwritten b).

Lemma owner_wrote {d : nat} {m : meeting} {source answer value : Z} :
  l' = Arrives m value -> occurs G d t (Leaves m source answer) -> d < horizon -> joins u i m t d -> ticks v m = true ->
  met (ticks v) t u horizon = S (met (ticks v) t u d) -> holds L E (symbol b written).
Proof.
  intros -> leaves early (earlier & _ & invites_u & invites_t & in_step) ticking latest.
  destruct (tracks_both v in_block near) as [track_t track_u].
  pose proof (departure_publishes_alike agreed _ links (le_n _) leaves
               (shown_event shown_b) ltac:(lia) ltac:(lia) invites_u (eq_sym in_step)) as alike.
  pose proof (shown_deed shown_b) as does. unfold owner_is_late in proved.
  destruct (deed_of b) as [|name kind mask terms|]; try easy. destruct does as [its_meeting its_values].
  replace (_ && _) with true in proved by (subst m; now destruct v, mask, kind).
  destruct (holds_or_not L E (symbol b written)) as [wrote|unwritten_by_owner]; [exact wrote|].
  destruct (neighbours_cannot shown_a shown_b in_block links (Forall_inv proved)); try lia. repeat apply Forall_cons.
  - apply (holds_relate shown_a shown_b). intros x y at_x at_y. apply holds_Equal. cbn [Add one eval compute].
    rewrite at_x, at_y, (ghost_clock _ track_t), (ghost_clock _ track_u), latest. unfold met. rewrite in_step. lia.
  - exact (holds_is_owner shown_b placed).
  - now apply holds_Not.
  - now apply (holds_invites shown_b shown_a).
  - apply holds_Implies. intros (x & y & behind%holds_Equal & at_x & at_y)%(relate_known shown_a shown_b).
    cbn [Add one eval compute] in behind.
    rewrite at_x, at_y, (ghost_count o _ track_t), (ghost_count o _ track_u) in behind.
    eapply (holds_remembers _ _ _ shown_a). intros field.
    rewrite (last_departure o field track_t leaves invites_u (ticks_at_level _ _ ticking) early), alike, its_values,
      its_meeting;
      [reflexivity|]. unfold met in *. rewrite <- in_step. lia.
  - exact missing.
Qed.

Lemma owner_stayed :
  l' = Returns -> early_exit c = true -> i < horizon -> ~ met (ticks OfBlock) u t i < met (ticks OfBlock) t u horizon.
Proof.
  intros -> lenient early behind. pose proof (shown_deed shown_b) as does. unfold owner_is_late in proved.
  destruct (deed_of b); try easy. rewrite lenient in proved.
  destruct (tracks_both OfBlock in_block ltac:(easy)) as [track_t track_u].
  apply (neighbours_cannot shown_a shown_b in_block links (Forall_inv proved)); try lia.
  repeat apply Forall_cons; [|exact (holds_is_owner shown_b placed)|exact missing].
  apply (holds_fewer shown_b shown_a). rewrite (ghost_count o _ track_t), (ghost_count o _ track_u).
  now apply Nat2Z.inj_lt.
Qed.
End Handover.

(** A thread of the block of [t] has written the byte, and that happens before the event at the horizon. *)
Definition initialised (t : thread) (allocation at_byte : Z) : Prop :=
  exists u i, same_block t u = true /\ wrote_before G i u allocation at_byte /\
              forall w a, occurs G w u (Accesses a) -> target a = allocation -> w < i -> precedes w horizon.

Lemma handed_over {allocation at_byte : Z} {s : summary} {env : valuation} {t u : thread} {l : label} {v : level}
    {position unwritten : list term} :
  sample allocation at_byte s env (lane L u) horizon t l -> same_block t u = true -> v = OfBlock \/
  early_exit c = false ->
  (forall second, stands_at (joint env second env) position u) ->
  (forall second, Forall (holds L (joint env second env)) unwritten) ->
  Forall (valid L) (owner_exists c o v position (renamed first_copy s) unwritten ::
                    flat_map (owner_is_late c o v position (renamed first_copy s) unwritten)
                      (copies summaries neighbour_copy)) ->
  initialised t allocation at_byte.
Proof.
  intros sampled in_block applies placed missing [existing in_time]%Forall_cons_iff.
  destruct (owner_has_met (first_shows sampled env env) in_block (placed _) (missing _) existing)
    as (exists_u & near & has_met).
  destruct (@met_reached _ (ticks v) t u (met (ticks v) t u horizon - 1) horizon)
    as (d & m & source & answer & early & leaves & invites_u & ticking & latest); [lia|].
  destruct (partner (ticks v) leaves ltac:(lia) exists_u invites_u ticking)
    as [[i joined]|(lenient & e & earlier & returns & behind)].
  - pose proof joined as (earlier & [value arrives] & _).
    destruct (take_sample allocation at_byte t arrives I ltac:(lia)) as (b & second & b_sampled).
    pose proof (neighbour_shows b_sampled sampled env in_block) as shown_b.
    pose proof (owner_wrote (first_shows sampled second env) shown_b in_block near (placed _) (missing _)
                  (Forall_flat_map_in in_time (in_copies b_sampled _)) eq_refl leaves early joined ticking ltac:(lia))
                    as wrote.
    destruct sampled as [at_horizon _ _ (_ & <- & <-)]. exists u, i. split; [exact in_block|].
    split; [exact (shown_written shown_b wrote)|].
    intros w what at_w _ before_arrival. split; [lia|].
    exact (hb_trans (hb_po at_w arrives before_arrival)
                    (hb_trans (joins_hb leaves joined (ticks_order _ _ ticking)) (hb_po leaves at_horizon early))).
  - destruct applies as [->|strict]; [|congruence].
    destruct (take_sample allocation at_byte t returns I ltac:(lia)) as (b & second & b_sampled).
    destruct (owner_stayed (first_shows sampled second env) (neighbour_shows b_sampled sampled env in_block) in_block
                (placed _) (missing _) (Forall_flat_map_in in_time (in_copies b_sampled _)) eq_refl lenient); lia.
Qed.

Hypothesis lawful : lawful_below k c o L G horizon.
Hypothesis timely : Forall (valid L) (Timetable.timetable_goals k c o summaries).

Lemma flag_found {allocation : Z} {a : summary} {C : cells} {stage cell : term} :
  flag_for k o allocation a = Some (C, stage, cell) ->
  exists number P raised sender barriers,
    nth_error (protocols o) number = Some P /\ rule P = Flag raised sender barriers /\ C = cells_of P /\
    lookup (ghosts a) (Noted number Stage) = Some stage /\ lookup (ghosts a) (Noted number Taken) = Some cell /\
    is_shared k (cells_in C) = true /\ existsb (Z.eqb allocation) (guards P) = true /\ allocation <> cells_in C.
Proof.
  intros ([number P] & listed%Unsigned.in_numbered & found)%(nth_error_In _ 0)%in_flat_map. exists number, P.
  destruct (rule P) as [raised sender barriers| | | | | | |], (lookup _ (Noted number Stage)),
    (lookup _ (Noted number Taken)); try easy.
  destruct (_ && _) eqn:suits; [|easy]. destruct found as [[= <- <- <-]|[]]. exists raised, sender, barriers.
  rewrite !andb_true_iff, negb_true_iff, Z.eqb_neq in suits. tauto.
Qed.

Lemma flagged_over {allocation at_byte : Z} {s : summary} {env : valuation} {t owner : thread} {l : label}
    {unwritten : list term} :
  let p := lane L owner in
  sample allocation at_byte s env p horizon t l -> (forall second, Forall (holds L (joint env second env)) unwritten) ->
  same_block t owner = true -> (forall second, stands_at (joint env second env) (owner_of o allocation) owner) ->
  let a := renamed first_copy s in
  Forall (valid L) match flag_for k o allocation a with
                   | Some (C, stage, cell) =>
                       never c o false a a (fun _ => one) (Not (Equal stage (Const 2)) :: unwritten) ::
                       flat_map (sender_is_late c o C cell a unwritten) (copies summaries neighbour_copy)
                   | None => filled_goals k c o (copies summaries neighbour_copy) a allocation (fillers o allocation)
                               unwritten
                   end ->
  initialised t allocation at_byte.
Proof.
  intros p sampled missing together placed a goals.
  pose proof (fun second => first_shows sampled second env) as shown. fold a in shown.
  destruct flag_for as [[[C stage] cell]|] eqn:found;
    [|exact (RingViews.filled_in_time lawful timely sampled missing together placed goals)].
  destruct (flag_found found) as (number & P & raised & sender & barriers & listed & its_rule & ->
                                   & its_stage & its_cell & shared & guarding & apart).
  set (setting := watched lawful listed). destruct (Tracking.any_peer (lawful := setting) p t horizon) as [_ notes].
  assert (acquired : Tracking.notes t horizon Stage = 2%Z).
  { rewrite <- notes. cbn [Tracking.plan Tracking.number setting watched].
    rewrite <- (shown_ghost (shown env) its_stage). apply Z.eq_dne. intros other.
    apply (never_unlinked (shown env) (shown env) _ (Forall_inv goals)).
    constructor; [now rewrite holds_Not, holds_Equal|apply missing]. }
  destruct (Flags.flag_sender (lawful := setting) its_rule (le_n _) (shown_event (shown env)) acquired shared)
    as (w & u & x & at_w & earlier & in_block & its_target & its_offset & storing & open & ordered).
  destruct (take_sample allocation at_byte t at_w I (Nat.lt_le_incl _ _ earlier)) as (b & second & b_sampled).
  pose proof (neighbour_shows b_sampled sampled env in_block) as shown_b. exists u, w. split; [exact in_block|]. split.
  2: { intros e y at_e <- before. split; [exact (Nat.lt_trans _ _ _ before earlier)|]. now apply (ordered e y). }
  pose proof (Forall_flat_map_in (Forall_inv_tail goals) (in_copies b_sampled _)) as in_time.
  pose proof (shown_deed shown_b) as does.
  unfold sender_is_late in in_time.
  destruct (deed_of (renamed neighbour_copy b)) as [? at_cell ? ? ? writing ?| |]; try easy.
  destruct does as (<- & at_offset & _ & _ & _ & writes & _).
  rewrite (writes storing), its_target, Z.eqb_refl in in_time.
  destruct sampled as [_ _ _ (_ & <- & <-)]. apply (shown_written shown_b). intros unwritten_b.
  apply (never_unlinked (shown second) shown_b _ (Forall_inv in_time)).
  repeat apply Forall_cons; [| |now rewrite holds_Not|apply missing].
  - destruct (lookup _ (Count OfBlock)) as [round|] eqn:counted; [|apply holds_one]. apply holds_AtMost.
    rewrite (shown_ghost shown_b counted).
    now rewrite <- (proj1 (Tracking.any_peer (lawful := setting) (lane L t) u w)) in open.
  - apply holds_Equal. now rewrite <- at_offset, its_offset, (shown_ghost (shown second) its_cell), <- notes.
Qed.

Hypothesis proved : Forall (valid L) (initialisation_goals k c o summaries).

Lemma read_initialised {t : thread} {x : access} {at_byte : Z} :
  occurs G horizon t (Accesses x) -> loaded x <> None -> is_shared k (target x) = true ->
  (offset x <= at_byte < offset x + size x)%Z -> initialised t (target x) at_byte.
Proof.
  intros at_horizon loading shared inside. destruct (owner_chosen t (target x) at_byte) as (u & in_block & placed).
  destruct (take_sample (target x) at_byte u at_horizon I (le_n _)) as (s & env & sampled).
  pose proof (fun second => first_shows sampled second env) as shown.
  pose proof sampled as [_ _ _ (_ & its_allocation & its_offset)].
  destruct (Z.eq_dec (env written) 0) as [not_itself|itself].
  2: { exists t, horizon. split; [apply same_block_refl|]. rewrite <- its_allocation, <- its_offset.
       split; [exact (shown_written (shown env) itself)|]. intros w l at_w _ earlier.
       exact (conj earlier (hb_po at_w at_horizon earlier)). }
  pose proof (fun second => shown_deed (shown second)) as does.
  assert (reader : reads_shared k (renamed first_copy s) = true).
  { specialize (does env). unfold reads_shared. destruct (deed_of (renamed first_copy s)); try easy.
    now destruct does as (<- & _ & _ & _ & -> & _). }
  destruct (reads_goals_in proved (proj2 (filter_In _ _ _) (conj (in_copies sampled _) reader))) as [handover goals].
  unfold read_goals in goals.
  destruct (deed_of (renamed first_copy s)) as [allocation from bytes ? ? ? ?| |]; try now destruct (does env).
  destruct (does env) as (<- & _ & <- & _). set (unwritten := [watches _ _ _ _; _]) in goals.
  assert (missing : forall second, Forall (holds L (joint env second env)) unwritten).
  { intros second. destruct (does second) as (_ & its_start & _).
    repeat apply Forall_cons; [|now rewrite holds_Not|constructor].
    unfold watches. rewrite holds_And, holds_Equal, holds_Within. split; [exact its_allocation|].
    cbn [Add eval compute]. rewrite <- its_start. now rewrite <- its_offset in inside. }
  pose proof (fun v applies =>
               handed_over (v := v) sampled in_block applies (fun second =>
                   placed _ _ _ _ _ second env sampled) missing)
    as by_owner.
  destruct handover as [[|]|]; [|destruct (early_exit c)|]; eauto;
    exact (flagged_over sampled missing in_block (fun second => placed _ _ _ _ _ second env sampled) goals).
Qed.

Theorem no_uninitialised_read : ~ reads_uninitialised k G horizon.
Proof.
  intros (place & reading & owned & from_launch).
  pose proof reading as (got & t & x & value & at_horizon & (its_target & inside & its_copy) & loading & _).
  destruct (is_shared k (target x)) eqn:shared; [|easy].
  destruct (read_initialised at_horizon ltac:(congruence) shared inside)
    as (u & i & (same_x & same_y & same_z)%same_block_iff &
         (w & y & earlier & at_w & storing & same_target & within) & ordered).
  apply (not_stale (w := w) reading); [|eauto|now rewrite from_launch].
  destruct (stored y) as [put|] eqn:puts; [|easy]. exists (byte_of y put place), u, y, put.
  unfold covers. now rewrite same_target, shared, <- same_x, <- same_y, <- same_z.
Qed.
End Initialisation.
