(** * A shared element that a block zeroes, then updates, and then reads
    Not trusted. Barriers part the three phases. The updates are in a line, so the element ends as the sum of what the
    threads have added. If each adds the terms between its rank's mark and the next, that is all of them. *)
From Coq Require Import ZArith List Bool Lia Relation_Operators.
From Cuq Require Import Knowledge Updates Cuts Network.
From Cuq Require Races.
Import ListNotations.
Local Open Scope Z_scope.

Record tally : Set := Tally {
  bin_buffer : Z; bin_type : type; bin_position : term;
  (** The updates come from this round on, and before the other. *)
  opens : Z; closes : Z;
  (** Over the block's index, and over variable 1, a mark. *)
  counting : term; before_rank : term }.

Section Terms.
Variable y : tally.

Definition counts : term := at_terms (fun x => match x with 4 | 5 | 6 => Var x | _ => zero end%positive) (counting y).
Definition between_marks (from to : term) : term := Wrap (bin_type y) (spanned (before_rank y) (from, to)).

Definition tally_duty : duty :=
  AtUpdates (bin_buffer y) (bin_type y) (bin_position y) Wanders
            (Implies counts (Equal (Var 7) (between_marks own_rank (Add own_rank one)))).

Definition tallying : remarks := Remarks (fun _ => []) (fun _ => []) [] (Some (opens y, closes y)) [].

Definition tallied : remarks :=
  Remarks (fun _ => []) (fun _ => [])
    [(bin_buffer y, bin_type y,
      Implies (All [counts; Equal (Var 2) (closed (bin_position y)); AtMost (Const (closes y)) (Var 1)])
              (Equal (Var 3) (between_marks zero block_size)))] None [].
End Terms.

Section Line.
Context {run : clean_run} {quiet : calm_run}.
Variable x : location.
Hypothesis shared : copy x <> None.

Definition is_update (u : nat) : Prop := is_write k G u x /\ is_read k G u x.
Definition is_reader (r : nat) : Prop := is_update r \/ is_read k G r x /\ forall w, is_write k G w x -> precedes w r.

Hypothesis stores_first : forall w, is_write k G w x -> is_update w \/ forall u, is_update u -> precedes w u.

Lemma has_source {r : nat} {b : Z} :
  reads k G r x b -> exists p, source_of G r (byte x) = Some p /\ (p < r)%nat /\ writes k G p x b.
Proof.
  intros reading. pose proof (reads_written _ _ _ _ is_consistent _ _ _ reading) as source.
  destruct (source_of G r (byte x)) as [p|] eqn:from; [now exists p|]. pose proof reading as (t & a & v & happens & _).
  destruct (is_clean Memory r (all_early _ _ _ happens)). right. exists x. now split; [exists b|].
Qed.

Lemma hb_co {v w : nat} : is_write k G v x -> is_write k G w x -> precedes v w -> co G v w.
Proof.
  intros first second [before ordered].
  destruct (co_total _ _ _ _ is_consistent v w x first second) as [forward|backward]; [lia|auto|auto|].
  destruct (coherence _ _ _ _ is_consistent _ _ x ordered). apply t_step. right. now left.
Qed.

Lemma source_co {u p : nat} :
  is_update u -> source_of G u (byte x) = Some p -> is_write k G p x -> (p < u)%nat -> ~ ~ co G p u.
Proof.
  intros [writing reading] from source before.
  pose proof (update_follows _ _ _ _ is_consistent p u x (conj reading from) writing).
  pose proof (writes_ordered source writing (conj before (write_early x writing))). tauto.
Qed.

Lemma no_update_between (r : nat) :
  (is_reader r -> forall p l, source_of G r (byte x) = Some p -> is_update l -> ~ (p < l < r)%nat) /\
  (is_update r -> forall w, is_write k G w x -> (w < r)%nat -> ~ ~ co G w r).
Proof.
  induction r as [r IH] using (well_founded_induction lt_wf).
  assert (latest : is_reader r -> forall p l, source_of G r (byte x) = Some p -> is_update l -> ~ (p < l < r)%nat).
  { intros reader p l from. assert (reading : is_read k G r x) by (destruct reader as [[]|[]]; assumption).
    pose proof reading as [b (same & again & earlier & source%(ex_intro (writes k G same x) b))%has_source].
    rewrite from in again. injection again as <-.
    induction l as [l sooner] using (well_founded_induction lt_wf). intros update [after before].
    destruct (IH l before) as [its_source ordered]. apply (ordered update p source after). intros forward.
    assert (stale : ~ hb k L G l r).
    { intros ahead. apply (not_stale reading (proj1 update) (conj before ahead)). now rewrite from. }
    destruct reader as [own|[_ all]]; [|exact (stale (proj2 (all l (proj1 update))))].
    destruct (proj2 update) as [d (q & its & prior & written%(ex_intro (writes k G q x) d))%has_source].
    assert (~ ~ co G q r) as follows.
    { destruct (stores_first q written) as [also|first]; [|pose proof (hb_co written (proj1 own) (first r own)); tauto].
      destruct (lt_eq_lt_dec q p) as [[older| ->]|newer]; [|now apply source_co|now destruct (sooner q prior also);
        lia].
      destruct (stores_first p source) as [too|first]; [now destruct (its_source (or_introl update) q p its too)|].
      destruct (first q also). lia. }
    apply follows. intros behind. apply (is_clean Race r (write_early x (proj1 own))). right. exists l.
    split; [exact before|]. destruct own as [writing _], update as [puts gets].
    split; [exists x; auto using written_touched|]. split; [|exact stale]. intros strong.
    apply (writes_ordered puts writing (conj before (write_early x writing))). intros [onward|backward].
    - apply (atomicity _ _ _ _ is_consistent r l x writing (Races.morally_strong_sym _ _ strong)); [|exact onward].
      repeat apply conj; auto; [lia|now rewrite from].
    - apply (atomicity _ _ _ _ is_consistent l r x puts strong); [|exact backward].
      repeat apply conj; auto; [lia|now rewrite its]. }
  split; [exact latest|]. intros own w writing before.
  destruct (stores_first w writing) as [update|first]; [|pose proof (hb_co writing (proj1 own) (first r own)); tauto].
  destruct (proj2 own) as [b (p & from & earlier & source%(ex_intro (writes k G p x) b))%has_source].
  pose proof (source_co own from source earlier) as step. pose proof (co_transitive _ _ _ _ is_consistent w p r).
  destruct (lt_eq_lt_dec w p) as [[older| ->]|newer];
    [|exact step|now destruct (latest (or_introl own) p w from update)].
  destruct (stores_first p source) as [too|first]; [|destruct (first w update); lia].
  pose proof (proj2 (IH p earlier) too w writing older). tauto.
Qed.
End Line.

Section Tally.
Context {run : clean_run} {quiet : calm_run}.
Variables (y : tally) (s : setting) (M : launch).
Local Notation d := (tally_duty y).
Local Notation ty := (bin_type y).
Hypothesis done : dutiful s d M horizon.
Hypothesis timed : remarked s = tallying y.
Hypothesis ended : complete L G.
Hypothesis strict : early_exit c = false.
Hypothesis shared : is_shared k (bin_buffer y) = true.
Hypothesis in_order : opens y <= closes y.
Hypothesis sized : 0 < size_of ty.

Section Load.
Context {n : nat} {t : thread} {load : access}.
Hypothesis happens : occurs G n t (Accesses load).
Hypothesis late : closes y <= Z.of_nat (round t n).
Local Notation e := (Cell t (bin_buffer y) (watched_start d M) (size_of ty)).

Lemma rounds_apart {i j : nat} {u v : thread} {a b : access} :
  occurs G i u (Accesses a) -> occurs G j v (Accesses b) -> same_block t u = true -> same_block t v = true ->
  (round u i < round v j)%nat -> precedes i j.
Proof.
  intros first second near also behind.
  assert (together : same_block u v = true) by eauto using same_block_trans, same_block_sym.
  rewrite <- (met_round i together), <- (met_round j (same_block_sym _ _ together)) in behind.
  apply (behind_happens_before _ (l := Accesses a) (l' := Accesses b)) in behind as [before [ordered|[lenient _]]];
    try easy.
  - congruence.
  - intros m whole%whole_block. unfold orders_memory. now rewrite whole.
  - exact (Nat.lt_le_incl _ _ (all_early _ _ _ second)).
Qed.

Lemma strike_timed {w : nat} {u : thread} {a : access} :
  occurs G w u (Accesses a) -> strikes e u a ->
  exact d M a /\ same_block t u = true /\
  (loaded a = None /\ stored a = Some 0 /\ Z.of_nat (round u w) < opens y \/
   loaded a <> None /\ opens y <= Z.of_nat (round u w) < closes y).
Proof.
  intros writing (puts & overlap & near).
  destruct (done w u _ (all_early _ _ _ writing) writing) as (g & tracked & kept).
  destruct (kept puts) as [[_ hit] rest]. specialize (hit overlap). destruct (rest hit) as [_ punctual].
  unfold is_in_time in punctual.
  rewrite timed, (tracks_round _ _ _ _ _ tracked) in punctual. cbn [window tallying] in punctual. do 2 (split; [auto|]).
  destruct (loaded a); [right|left]; easy.
Qed.

Lemma exact_covers {u : thread} {a : access} {i : Z} :
  exact d M a -> same_block t u = true -> 0 <= i < size_of ty ->
  covers k u a (byte_at e i) /\ forall v, byte_of a v (byte_at e i) = (v / 256 ^ i) mod 256.
Proof.
  intros (its_size & its_buffer & its_start)%exact_iff near inside.
  cbn [watched_type watched_buffer tally_duty] in its_size, its_buffer.
  split; [apply covers_cell; cbn [cell_buffer cell_start]; auto with zarith|]. intros v. unfold byte_of.
  cbn [byte_at byte cell_start].
  now rewrite its_start, Z.add_simpl_l.
Qed.

Lemma write_is_strike {w : nat} {i : Z} :
  0 <= i < size_of ty -> is_write k G w (byte_at e i) -> exists u a, occurs G w u (Accesses a) /\ strikes e u a.
Proof.
  intros inside (b & u & a & v & writing & (same_buffer & within & together)%covers_cell & puts & _). exists u, a.
  split; [easy|].
  repeat split; cbn [cell_buffer cell_start cell_size] in *; auto; congruence || lia.
Qed.

(** An update, or the load, reads the latest write in the list. *)
Lemma reads_latest {r : nat} {u : thread} {a : access} {v : Z} :
  occurs G r u (Accesses a) -> exact d M a -> same_block t u = true -> loaded a = Some v ->
  stored a <> None \/ closes y <= Z.of_nat (round u r) -> holds_value r e v.
Proof.
  intros reading hit near gets kind i inside. cbn [cell_size] in inside. set (x := byte_at e i).
  assert (owned : copy x <> None) by (cbn; now rewrite shared).
  assert (updating : forall w, is_update x w -> exists who b, occurs G w who (Accesses b) /\ same_block t who = true /\
                                                  opens y <= Z.of_nat (round who w)).
  { intros w [(who & b & writing & struck)%(write_is_strike inside) (_ & who' & b' & got & again & _ & loads & _)].
    exists who, b.
    destruct (occurs_unique writing again) as [<- [= <-]], (strike_timed writing struck) as (_ & close & [[]|[]]);
      easy || congruence. }
  assert (cases : forall w, is_write k G w x -> is_update x w \/ writes k G w x 0 /\ forall l, is_update x l ->
    precedes w l).
  { intros w written. destruct (write_is_strike inside written) as (who & b & writing & struck).
    destruct (strike_timed writing struck) as (whole & close & [(_ & zeroed & early)|[loads _]]),
      (exact_covers whole close inside) as [covering digit].
    - right. split; [exists who, b, 0; now rewrite digit|]. intros l (o & z & also & together & later)%updating.
      apply (rounds_apart writing also close together). lia.
    - left. split; [exact written|]. destruct (loaded b) as [got|] eqn:value; [now eexists _, who, b, got|easy]. }
  destruct (exact_covers hit near inside) as [covering digit]. rewrite <- digit. fold x.
  assert (read : reads k G r x (byte_of a v x)) by now exists u, a, v.
  assert (reader : is_reader x r).
  { destruct kind as [puts|after]; [left|right]; (split; [|try (eexists; exact read)]); try (eexists; exact read).
    - destruct (stored a) as [put|] eqn:value; [now eexists _, u, a, put|easy].
    - intros w (who & b & writing & struck)%(write_is_strike inside).
      destruct (strike_timed writing struck) as (_ & close & early).
      apply (rounds_apart writing reading close near). lia. }
  destruct (has_source x owned read) as (p & from & before & source). left.
  destruct (last_strike e r) as [clear|(w & who & b & early & writing & struck & clear)].
  { destruct (write_strikes (w := p) clear ltac:(lia) inside). eexists. exact source. }
  exists w. split; [exact early|]. split; [|intros later between; apply (write_strikes clear); easy || lia].
  destruct (lt_eq_lt_dec p w) as [[older| ->]|newer]; [|exact source|].
  2: { destruct (write_strikes (w := p) clear ltac:(lia) inside). eexists. exact source. }
  assert (written : is_write k G w x).
  { destruct (strike_timed writing struck) as (whole & close & _), struck as [puts _].
    destruct (stored b) as [put|] eqn:value; [|easy].
    eexists _, who, b, put. split; [easy|]. split; [apply (exact_covers whole close inside)|easy]. }
  destruct (cases w written) as [update|[zeroed first]].
  { edestruct (proj1 (no_update_between x owned ltac:(intros z [|[]]%cases; auto) r) reader p w from update). lia. }
  destruct (cases p (ex_intro _ _ source)) as [[? _]%first|[also _]]; [lia|]. now rewrite (writes_unique source also).
Qed.

Definition bin_change (w : nat) : option (Z * Z) :=
  match nth_error (events G) w with Some (Event u _ l) => if same_block t u then change_by d M l else None
    | None => None end.

Fixpoint bin_before (w : nat) : Z :=
  match w with O => 0 | S m => match bin_change m with Some (_, put) => put | None => bin_before m end end.

Lemma bin_changes {w : nat} {both : Z * Z} :
  bin_change w = Some both ->
  exists u a got put, occurs G w u (Accesses a) /\ strikes e u a /\ loaded a = Some got /\ stored a = Some put /\
                      both = (wrap ty got, wrap ty put) /\ opens y <= Z.of_nat (round u w) < closes y.
Proof.
  unfold bin_change. destruct nth_error as [[u reply l]|] eqn:found; [|easy]. destruct same_block eqn:near; [|easy].
  destruct l as [|[buffer start bytes m [got|] [put|]]| | | | |]; try discriminate. cbn [change_by].
  destruct is_exact eqn:hit; intros [= <-]. set (a := Access _ _ _ _ _ _) in found. apply (exact_iff d M a) in hit.
  cbn in hit.
  assert (struck : strikes e u a) by (repeat split; cbn; easy || lia).
  pose proof (ex_intro _ reply found : occurs G w u _) as writing.
  exists u, a, got, put. now destruct (strike_timed writing struck) as (_ & _ & [[]|[]]).
Qed.

Lemma bin_unchanged {from to : nat} :
  (from <= to)%nat -> (forall w both, (from <= w < to)%nat -> bin_change w <> Some both) ->
    bin_before to = bin_before from.
Proof.
  induction 1 as [|to later IH]; [reflexivity|]. intros none. cbn [bin_before].
  destruct (bin_change to) eqn:changes; [edestruct (none to); [lia|exact changes]|]. apply IH. intros w both between.
  apply none. lia.
Qed.

Lemma bin_held {r : nat} {value : Z} : holds_value r e value -> wrap ty value = bin_before r.
Proof.
  intros held. destruct (last_strike e r) as [clear|(w & u & a & before & writing & struck & clear)].
  { destruct (held 0) as [(w & before & writing & _)|(_ & global & _)]; [cbn; lia| |cbn in global; now rewrite shared in
      global].
    destruct (write_strikes (w := w) (i := 0) clear); [lia|cbn; lia|]. eexists. exact writing. }
  rewrite (bin_unchanged before) by (intros z both between (o & b & _ & _ & also & hit & _)%bin_changes;
    exact (clear z o b between also hit)).
  destruct (strike_timed writing struck) as (hit & near & kind). pose proof hit as (its_size & _ & its_start)%exact_iff.
  pose proof (fun put puts => value_of_store (v := put) ty held before writing struck clear its_start its_size puts
    eq_refl) as stored_value.
  destruct kind as [(plain & zeroed & early)|[loads _]].
  - rewrite (stored_value _ zeroed), wrap_zero, (bin_unchanged (Nat.le_0_l _)); [reflexivity|].
    intros z both between (o & b & got & _ & also & (_ & _ & close) & _ & _ & _ & later)%bin_changes.
    destruct (rounds_apart writing also near (close shared)); lia.
  - cbn [bin_before]. unfold bin_change. destruct writing as [reply ->], struck as [puts _]. rewrite near.
    unfold exact in hit.
    destruct a as [buffer start bytes m [got|] [put|]]; try easy. cbn [change_by target offset size] in *. rewrite hit.
    now apply stored_value.
Qed.

Local Notation ranks := (seq 0 (Z.to_nat (block_threads L))).
Local Notation given w := (fun r => ledger d M (thread_at L t (Z.of_nat r)) Given w).

Lemma bin_total (w : nat) : bin_before w = wrap ty (total (given w) ranks).
Proof.
  pose proof (occurs_launched happens) as exists_t.
  induction w as [|w IH]; cbn [bin_before]; [now rewrite total_zero, wrap_zero|].
  destruct (bin_change w) as [both|] eqn:changes.
  2: { rewrite IH. f_equal. apply total_same. intros r _. cbn [ledger]. unfold change_at, bin_change in *.
       destruct nth_error as [[u reply l]|]; [|easy].
       destruct (same_thread_spec u (thread_at L t (Z.of_nat r))) as [->|]; [|easy].
       rewrite (proj2 (same_block_iff _ _)) in changes by easy. now rewrite changes. }
  destruct (bin_changes changes) as (u & a & got & put & writing & struck & gets & puts & -> & _).
  destruct (strike_timed writing struck) as (hit & near & _), (thread_at_rank (occurs_launched writing) near)
    as [itself within].
  pose proof (bin_held (reads_latest writing hit near gets (or_introl (proj1 struck)))) as continues.
  unfold bin_change in changes. pose proof writing as [reply found]. rewrite found, near in changes.
  rewrite (total_but_one (given w) _ _ (Z.to_nat (rank L u)) (seq_NoDup _ _)); [|apply in_seq; lia|].
  - rewrite Z2Nat.id, itself by lia. cbn [ledger]. unfold change_at. rewrite found, changes.
    destruct (same_thread_spec u u); [|easy].
    cbn [booked watched_type tally_duty].
    rewrite <- wrap_add_left, <- IH, Z.add_sub_assoc, Z.add_sub_swap, wrap_add_right, continues.
    rewrite <- (wrap_typed _ _ (wrap_has_type ty put)) at 1. f_equal. lia.
  - intros r listed%in_seq other. cbn [ledger]. unfold change_at. rewrite found.
    destruct (same_thread_spec u (thread_at L t (Z.of_nat r))) as [same|]; [|easy].
    destruct (rank_thread_at (r := Z.of_nat r) exists_t) as (_ & _ & ranked); [lia|]. rewrite <- same in ranked. lia.
Qed.

Lemma load_total {v : Z} : exact d M load -> loaded load = Some v -> wrap ty v = wrap ty (total (given horizon) ranks).
Proof.
  intros hit gets. rewrite <- bin_total,
    (bin_held (reads_latest happens hit (same_block_refl t) gets (or_intror late))). symmetry.
  apply (bin_unchanged (Nat.lt_le_incl _ _ (all_early _ _ _ happens))).
  intros w both between (u & a & _ & _ & writing & (_ & _ & near) & _ & _ & _ & early)%bin_changes.
  destruct (rounds_apart writing happens (near shared) (same_block_refl t)); lia.
Qed.
End Load.

Hypothesis same_shape : forall i, (i < 7)%positive -> input M i = input L i.

Theorem tally_sound : always_read M (readings (tallied y)).
Proof.
  intros n t a v width fact happens gets _ its_size [[= same_buffer <- <-]|[]]. apply holds_Implies. cbn [All].
  intros [scoped [same_start%holds_Equal late%holds_AtMost]%holds_And]%holds_And. apply holds_Equal.
  set (sum mark := eval M (fun x => match x with 1%positive => mark | _ => 0 end) (before_rank y)).
  assert (spans : forall env from to, eval M env (between_marks y from to) =
    wrap ty (sum (eval M env to) - sum (eval M env from))).
  { intros env from to. unfold between_marks. rewrite eval_Wrap. cbn [spanned Sub eval compute fst snd].
    do 2 f_equal; apply eval_at_terms; now intros []. }
  rewrite spans. cbn [block_size block_dim_x block_dim_y block_dim_z Mul eval compute zero invariant_values].
  rewrite !same_shape by easy.
  fold (block_threads L). rewrite (load_total happens late (v := v)); [| |exact gets].
  2: { apply exact_iff. rewrite <- (eval_watched d M (env :=
         invariant_values t (Z.of_nat (round t n)) (offset a) (wrap ty v))). easy. }
  pose proof (occurs_launched happens) as exists_t.
  pose proof (proj2 (thread_at_rank exists_t (same_block_refl t))) as some.
  rewrite (total_same _ (fun r => wrap ty (sum (Z.of_nat r + 1) - sum (Z.of_nat r)))), total_wrapped.
  { rewrite <- (Z2Nat.id (block_threads L)) at 2 by lia. f_equal. generalize (Z.to_nat (block_threads L)). intros count.
    induction count as [|count IH]; [cbn; lia|]. rewrite seq_S, total_app, IH, Nat2Z.inj_succ. cbn [total Nat.add].
    unfold Z.succ. lia. }
  intros r listed%in_seq. destruct (rank_thread_at (r := Z.of_nat r) exists_t) as (exists_u & _ & ranked); [lia|].
  pose proof (claimed_at_end done ended _ exists_u) as claimed. rewrite holds_Implies, holds_Equal, spans in claimed.
  cbn [Add one eval compute] in claimed.
  replace (eval M _ own_rank) with (Z.of_nat r) in claimed by (cbn; now rewrite !same_shape).
  apply claimed, (at_terms_alike _ _ _ _ _ scoped). now intros [[[]|[]|]|[[]|[]|]|].
Qed.
End Tally.
